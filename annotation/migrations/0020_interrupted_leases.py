from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0019_remove_decision"),
    ]

    operations = [
        migrations.AlterField(
            model_name="lease",
            name="state",
            field=models.CharField(
                choices=[
                    ("held", "Held"),
                    ("answered", "Answered"),
                    ("skipped", "Skipped"),
                    ("broken", "Interrupted"),
                    ("expired", "Expired"),
                    ("retired", "Retired"),
                ],
                default="held",
                max_length=10,
            ),
        ),
    ]
