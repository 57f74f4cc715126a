import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0017_adjudication"),
        ("dialogues", "0004_column_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChatTurn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("client_id", models.CharField(max_length=100)),
                ("content", models.TextField()),
                ("reply", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("replied", "Replied"),
                            ("failed", "Failed"),
                            ("capped", "Capped"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("visible_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("claimable_at", models.DateTimeField()),
                ("attempt_count", models.PositiveSmallIntegerField(default=0)),
                ("failure_count", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="ChatUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("call_count", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="task",
            name="bot",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="dialogues.system",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("bot__isnull", False)), fields=["bot"], name="task_bot"
            ),
        ),
        migrations.AddField(
            model_name="chatusage",
            name="study",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="chat_usage",
                to="annotation.study",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="lease",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversation",
                to="annotation.lease",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="participant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversations",
                to="annotation.participant",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversations",
                to="annotation.study",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="conversations",
                to="annotation.task",
            ),
        ),
        migrations.AddField(
            model_name="chatturn",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="turns",
                to="annotation.conversation",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                fields=("participant", "task"), name="unique_conversation"
            ),
        ),
        migrations.AddIndex(
            model_name="chatturn",
            index=models.Index(
                condition=models.Q(("state", "pending")),
                fields=["claimable_at"],
                name="pending_chat_turn",
            ),
        ),
        migrations.AddConstraint(
            model_name="chatturn",
            constraint=models.UniqueConstraint(
                fields=("conversation", "position"), name="unique_turn_position"
            ),
        ),
        migrations.AddConstraint(
            model_name="chatturn",
            constraint=models.UniqueConstraint(
                fields=("conversation", "client_id"), name="unique_turn_client_id"
            ),
        ),
    ]
