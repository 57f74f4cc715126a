from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="destination",
            name="failed_key",
            field=models.CharField(blank=True, max_length=100),
        ),
    ]
