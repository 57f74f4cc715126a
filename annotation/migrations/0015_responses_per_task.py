from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0014_duplicate_responses"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="responses_per_task",
            field=models.PositiveSmallIntegerField(null=True),
        ),
    ]
