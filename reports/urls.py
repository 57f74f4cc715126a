"""The routes of the report, export, agreement, plan and score pages, and their API."""

from django.urls import path

from reports.api import views
from reports.judges.api import JudgeViewSet, JudgeVotesView
from reports.judges.views import show_judges
from reports.views import agreement, jobs, studies

JUDGES_PATH = "api/v1/studies/<str:name>/judges/"

urlpatterns = [
    path("studies/<name>/report/", studies.show_report, name="study-report"),
    path("studies/<name>/export/", studies.show_exports, name="study-export"),
    path("studies/<name>/judges/", show_judges, name="study-judges"),
    path("plan/", studies.show_plan, name="plan"),
    path("datasets/<name>/scores/", jobs.show_scoring_form, name="scores"),
    path("datasets/<name>/scores/<int:id>/", jobs.show_scoring_job, name="scoring"),
    path("datasets/<name>/train/<int:id>/", jobs.show_training_job, name="training"),
    path("agreement/", agreement.upload_judgements, name="agreement"),
    path("agreement/<slug:code>/", agreement.show_report, name="agreement-report"),
    path("api/v1/studies/<str:name>/report/", views.ReportView.as_view()),
    path("api/v1/studies/<str:name>/export/", views.ExportView.as_view()),
    path(JUDGES_PATH, JudgeViewSet.as_view({"get": "list", "post": "create"})),
    path(
        f"{JUDGES_PATH}<str:judge>/", JudgeViewSet.as_view({"get": "retrieve", "delete": "destroy"})
    ),
    path(f"{JUDGES_PATH}<str:judge>/votes/", JudgeVotesView.as_view()),
    path("api/v1/agreement/", views.AgreementView.as_view()),
    path("api/v1/datasets/<str:name>/score/", views.StartScoringView.as_view()),
    path("api/v1/jobs/<int:id>/scores/", views.ScoresView.as_view()),
    path("api/v1/plan/", views.PlanView.as_view()),
]
