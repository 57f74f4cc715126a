from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0004_invitation"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="finished_at",
            field=models.DateTimeField(null=True),
        ),
    ]
