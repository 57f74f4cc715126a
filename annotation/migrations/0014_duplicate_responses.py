from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0013_study_design"),
    ]

    operations = [
        migrations.AddField(
            model_name="taskresponse",
            name="duplicate_of",
            field=models.PositiveSmallIntegerField(null=True),
        ),
    ]
