from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dialogues", "0004_column_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="system",
            name="bot",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="system",
            name="source",
            field=models.CharField(
                choices=[
                    ("file", "File"),
                    ("study", "Study"),
                    ("model", "Model"),
                    ("dataset", "Dataset"),
                    ("bot", "Bot"),
                ],
                max_length=10,
            ),
        ),
    ]
