"""The URL patterns of studies, for researchers and annotators."""

from django.urls import include, path, re_path
from rest_framework.routers import SimpleRouter

from annotation.api import annotator
from annotation.api.adjudication import DisagreementViewSet
from annotation.api.answers import AnswerViewSet
from annotation.api.chat import MessagesView
from annotation.api.feedback import FeedbackViewSet
from annotation.api.participants import ParticipantViewSet
from annotation.api.sharing import DatasetGrantViewSet, StudyGrantViewSet
from annotation.api.studies import StudyViewSet
from annotation.views import (
    adjudication,
    annotate,
    answers,
    chat,
    config,
    creation,
    design,
    feedback,
    participants,
    preview,
    sharing,
    studies,
)

router = SimpleRouter()
router.register("datasets", DatasetGrantViewSet, "api-dataset-grants")
router.register("studies", StudyViewSet, "api-studies")
router.register("studies", StudyGrantViewSet, "api-study-grants")
router.register("studies", ParticipantViewSet, "api-participants")
router.register("studies", DisagreementViewSet, "api-disagreements")
router.register("studies", FeedbackViewSet, "api-feedback")
router.register("studies", AnswerViewSet, "api-answers")

api_patterns = [
    path("tasks/<slug:task>/answer/", annotator.AnswerView.as_view()),
    path("tasks/<slug:task>/skip/", annotator.SkipView.as_view()),
    path("tasks/<slug:task>/undo/", annotator.UndoView.as_view()),
    path("tasks/<slug:task>/flag/", annotator.FlagView.as_view()),
    path("tasks/<slug:task>/messages/", MessagesView.as_view()),
    path("tasks/questionnaire/", annotator.QuestionnaireView.as_view()),
    path("tasks/next/", annotator.NextTaskView.as_view()),
    path("tasks/withdraw/", annotator.WithdrawView.as_view()),
    path("tasks/withdrawal-link/", annotator.WithdrawalLinkView.as_view()),
    path("join/<slug:code>/", annotator.JoinView.as_view(), name="join"),
    *router.urls,
]
dataset_patterns = [
    path("new-study/", creation.create_study, name="new-study"),
    path("new-study/preview/", creation.preview_preset, name="new-study-preview"),
    path("access/", sharing.edit_dataset_roles, name="dataset-access"),
]
study_patterns = [
    path("", studies.show_overview, name="study"),
    path("change/", studies.change_study, name="study-change"),
    path("close/", studies.confirm_close, name="study-close"),
    path("extend/", studies.extend_study, name="study-extend"),
    path("edit/", design.edit_design, name="study-edit"),
    path("wording/", config.edit_instructions, name="study-instructions"),
    path("wording/questionnaire/", config.edit_questionnaire, name="study-edit-questionnaire"),
    path("wording/language/", config.edit_language, name="study-language"),
    path("checks/", config.edit_exercises, name="study-exercises"),
    path("chat/", chat.edit_chat_settings, name="study-chat"),
    path("annotators/", participants.list_annotators, name="study-annotators"),
    path("annotators/<slug:pseudonym>/", participants.show_annotator, name="study-annotator"),
    path("answers/", answers.list_answers, name="study-answers"),
    path("disagreements/", adjudication.adjudicate_disputes, name="study-adjudicate"),
    path("flags/", feedback.list_flags, name="study-flags"),
    path("questionnaire/", feedback.list_questionnaire_answers, name="study-questionnaire"),
    path("access/", sharing.edit_study_roles, name="study-access"),
    path("try/", preview.show_preview, name="study-try"),
    re_path(r"^try/(?P<task_id>[0-9]{1,5})/messages/$", preview.PreviewMessagesView.as_view()),
    re_path(
        r"^try/(?:(?P<task_id>[0-9]{1,5})/)?"
        r"(?P<action>join|questionnaire|next|answer|skip|flag|undo)/$",
        preview.PreviewStepView.as_view(),
    ),
]
urlpatterns = [
    path("api/v1/", include(api_patterns)),
    path("s/<slug:code>/", annotate.show_annotation_page),
    path("withdraw/<slug:code>/", annotate.confirm_withdrawal),
    path("", studies.list_studies, name="home"),
    path("datasets/<name>/", include(dataset_patterns)),
    path("studies/<name>/", include(study_patterns)),
]
