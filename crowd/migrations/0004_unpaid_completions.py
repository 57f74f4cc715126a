from typing import Any

from django.db import migrations


def mark_unpaid_completions(apps: Any, schema_editor: Any) -> None:
    participants = apps.get_model("annotation", "Participant").objects.using(
        schema_editor.connection.alias
    )
    for participant in participants.filter(submission__batch__reward=0):
        if participant.completion:
            participant.completion["unpaid"] = True
            participant.save(update_fields=["completion"])


class Migration(migrations.Migration):
    dependencies = [("crowd", "0003_platform_state")]

    operations = [migrations.RunPython(mark_unpaid_completions, migrations.RunPython.noop)]
