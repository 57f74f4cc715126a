import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0015_responses_per_task"),
        ("core", "0004_invitation"),
        ("inference", "0003_failed_items"),
    ]

    operations = [
        migrations.CreateModel(
            name="Judge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("settings", models.JSONField(null=True)),
                ("provenance", models.JSONField(default=dict)),
                ("is_hidden", models.BooleanField(default=False)),
                ("updated_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.job",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judges",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgeVote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item_id", models.BigIntegerField(db_index=True)),
                ("task_key", models.CharField(max_length=50)),
                ("question_digest", models.CharField(max_length=16)),
                ("position", models.SmallIntegerField()),
                ("turn", models.SmallIntegerField()),
                ("permutation_index", models.PositiveSmallIntegerField()),
                ("label", models.CharField(blank=True, max_length=50)),
                ("failure", models.CharField(blank=True, max_length=20)),
                ("rationale", models.TextField(blank=True)),
                (
                    "first_writing",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.answer",
                    ),
                ),
                (
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="inference.judge",
                    ),
                ),
                (
                    "second_writing",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.answer",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="unique_judge_name"),
        ),
        migrations.AddIndex(
            model_name="judgevote",
            index=models.Index(
                condition=models.Q(("first_writing__isnull", False)),
                fields=["first_writing"],
                name="judgevote_first_writing",
            ),
        ),
        migrations.AddIndex(
            model_name="judgevote",
            index=models.Index(
                condition=models.Q(("second_writing__isnull", False)),
                fields=["second_writing"],
                name="judgevote_second_writing",
            ),
        ),
        migrations.AddConstraint(
            model_name="judgevote",
            constraint=models.UniqueConstraint(
                fields=(
                    "judge",
                    "task_key",
                    "question_digest",
                    "position",
                    "turn",
                    "permutation_index",
                ),
                name="unique_judge_vote",
            ),
        ),
    ]
