"""Serializers of the researcher API. They map model fields to the published field names."""

from typing import Any

from rest_framework import serializers

from annotation.kinds import get_kind
from annotation.localization import dump_annotator_texts
from annotation.models import PersonalLink, Study
from annotation.quality import roster
from annotation.studies import design, rebuilding, states
from core.models import Grant, Role
from core.permissions import get_role


class StudySummarySerializer(serializers.ModelSerializer[Study]):
    dataset = serializers.CharField(source="dataset.name")
    answered = serializers.IntegerField(source="answer_count")
    wanted = serializers.IntegerField(source="required_answer_count")
    simulated = serializers.BooleanField(source="is_simulated", read_only=True)

    class Meta:
        model = Study
        fields = [
            "name",
            "kind",
            "dataset",
            "state",
            "systems",
            "per_item",
            "answered",
            "wanted",
            "created",
            "simulated",
        ]
        extra_kwargs = {
            "per_item": {"source": "answers_per_task"},
            "created": {"source": "created_at"},
            "against": {"source": "baseline_system"},
            "stopping": {"source": "stopping_rule"},
            "config": {"source": "config_data"},
        }


class StudySerializer(StudySummarySerializer):
    link = serializers.SerializerMethodField()
    link_open = serializers.BooleanField(source="is_link_open", required=False)
    closing = serializers.BooleanField(source="is_closing")
    rebuilding = serializers.BooleanField(source="is_rebuilding", read_only=True)
    active_annotators = serializers.SerializerMethodField()
    sample = serializers.IntegerField(source="sample_size", allow_null=True)
    stratify = serializers.CharField(source="stratify_column")
    exclude_items_of = serializers.SerializerMethodField()
    annotator_texts = serializers.SerializerMethodField()
    redesignable = serializers.SerializerMethodField()

    class Meta(StudySummarySerializer.Meta):
        fields = [
            *StudySummarySerializer.Meta.fields,
            "against",
            "responses_per_task",
            "lease_seconds",
            "seed",
            "sample",
            "stratify",
            "exclude_items_of",
            "redesignable",
            "stopping",
            "inference",
            "config",
            "config_version",
            "annotator_texts",
            "link",
            "link_open",
            "closing",
            "rebuilding",
            "active_annotators",
        ]

    def get_active_annotators(self, study: Study) -> int:
        return states.get_active_participants(study).count()

    def get_exclude_items_of(self, study: Study) -> list[str]:
        studies = design.get_excluded_studies(study, self.context["request"].user)
        return [other.name for other in studies]

    def get_annotator_texts(self, study: Study) -> dict[str, Any]:
        """The consent, instructions and questions in the study's language."""
        kind = get_kind(study.kind)
        texts = dump_annotator_texts(kind, study.config)
        with study.config.use_language():
            consent = "\n\n".join([texts["consent"], *kind.get_consent_notices(study)])
        return texts | {"consent": consent}

    def get_redesignable(self, study: Study) -> bool:
        return rebuilding.is_redesignable(study)

    def get_link(self, study: Study) -> str | None:
        """Null for a viewer, since the link lets its holder add answers."""
        return study.link if get_role(self.context["request"].user, study) >= Role.EDITOR else None


class AnnotatorSerializer(serializers.Serializer[roster.RosterEntry]):
    pseudonym = serializers.CharField(source="participant.annotator.pseudonym")
    name = serializers.CharField()
    standing = serializers.CharField(source="participant.status")
    reason = serializers.CharField(source="participant.exclusion_reason")
    answers = serializers.IntegerField(source="quality.answer_count")
    median_seconds = serializers.FloatField(source="quality.median_seconds", allow_null=True)
    percent_agreement = serializers.FloatField(source="quality.percent_agreement", allow_null=True)
    checks = serializers.IntegerField(source="quality.check_count")
    checks_passed = serializers.IntegerField(source="quality.passed_check_count")
    checks_failed = serializers.IntegerField(source="quality.failed_check_count")
    checks_skipped = serializers.IntegerField(source="quality.skipped_check_count")
    skips = serializers.IntegerField(source="quality.skip_count")
    signals = serializers.ListField(source="quality.signals", child=serializers.CharField())


class PersonalLinkSerializer(serializers.ModelSerializer[PersonalLink]):
    pseudonym = serializers.CharField(source="annotator.pseudonym")

    class Meta:
        model = PersonalLink
        fields = ["name", "pseudonym", "link"]


class DisagreementSerializer(serializers.Serializer[Any]):
    task = serializers.IntegerField()
    question = serializers.CharField()
    side = serializers.CharField(required=False, help_text="Only for a per_response question.")
    turn = serializers.IntegerField(required=False, help_text="Only for a per_turn question.")
    decision = serializers.JSONField(allow_null=True, help_text="A label, or a checklist's list.")


class GrantSerializer(serializers.Serializer[Grant]):
    username = serializers.CharField(source="user.username")
    role = serializers.SerializerMethodField()

    def get_role(self, grant: Grant) -> str:
        return Role(grant.role).name.lower()
