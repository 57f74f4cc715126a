from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0020_interrupted_leases"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="is_simulated",
            field=models.BooleanField(default=False),
        ),
    ]
