from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0021_study_is_simulated"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="answer",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["study"], name="pending_answer"
            ),
        ),
    ]
