from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def move_decisions(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias  # a backup is migrated beside the live database
    decisions = apps.get_model("annotation", "Decision").objects.using(alias)
    model = apps.get_model("annotation", "Adjudication")
    rows = decisions.values("task_id", "question", "label", "votes", "note", "decided_by_id")
    for row in rows.iterator():
        row["label"] = row["label"] or None
        model.objects.using(alias).create(**row)
    decisions.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0016_flags_and_questionnaire"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Adjudication",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.CharField(max_length=50)),
                ("side", models.CharField(blank=True, max_length=1)),
                ("turn", models.PositiveIntegerField(default=0)),
                ("label", models.JSONField(null=True)),
                ("votes", models.JSONField(default=dict)),
                ("note", models.TextField(blank=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="adjudications",
                        to="annotation.task",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("task", "question", "side", "turn"), name="unique_adjudication"
                    )
                ],
            },
        ),
        migrations.RunPython(move_decisions),
    ]
