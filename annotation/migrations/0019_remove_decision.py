from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0018_chat"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="decision",
            name="unique_decision",
        ),
        migrations.DeleteModel(
            name="Decision",
        ),
    ]
