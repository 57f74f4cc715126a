"""Django settings, configured by the SEGUE_* environment variables."""

import atexit
import gc
import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from webapp import home

PACKAGE_DIRECTORY = Path(__file__).parent
# Imports and reports allocate millions of small lists, which the collector would keep traversing.
gc.set_threshold(100_000, 20, 100)
atexit.register(gc.freeze)  # skips the collections at shutdown, a quarter of a command's CPU time
# Throughout this file, an empty variable counts as unset.
env = environ.Env()


def read_int(name: str, default: int, allowed: range) -> int:
    value = env(name, default=None) or str(default)
    if not value.isdecimal() or int(value) not in allowed:
        raise ImproperlyConfigured(f"{name} must be a number from {allowed[0]} to {allowed[-1]}")
    return int(value)


def parse_database_url(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://", "pgsql://", "sqlite://")):
        raise ImproperlyConfigured("SEGUE_DATABASE_URL must start with postgres:// or sqlite://")
    # django-environ would read "+" in the path as a space, and leaves a socket path in HOST quoted.
    location, separator, query = url.partition("?")
    try:
        config = env.db_url_config(location.replace("+", "%2B") + separator + query)
    except ValueError:
        example = "postgres://user:password@host/name"
        raise ImproperlyConfigured(f"SEGUE_DATABASE_URL must look like {example}") from None
    if "OPTIONS" in config:  # django-environ would convert a password of digits to an integer
        config["OPTIONS"] |= {key: value for key, value in parse_qsl(query) if key == "password"}
    return config | {"HOST": unquote(config.get("HOST", ""))}


DEBUG = False
# Not `env`, which would treat a key that starts with "$" as the name of another variable.
SECRET_KEY = os.environ.get("SEGUE_SECRET_KEY") or home.get_or_create_secret_key()

SEGUE_PUBLIC_URL = (env("SEGUE_PUBLIC_URL", default=None) or home.read_server_url()).rstrip("/")
_public_url = urlsplit(SEGUE_PUBLIC_URL)
if _public_url.scheme not in ("http", "https") or not _public_url.hostname or _public_url.path:
    raise ImproperlyConfigured("SEGUE_PUBLIC_URL must look like https://segue.example.org")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public_url.hostname]
CSRF_TRUSTED_ORIGINS = [SEGUE_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public_url.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public_url.netloc
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
# HSTS for subdomains and browsers' preload lists would bind sites that are not Segue's.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Segue does not terminate TLS, so an https URL implies a reverse proxy.
SEGUE_PROXY_COUNT = read_int("SEGUE_PROXY_COUNT", int(SECURE_SSL_REDIRECT), range(10))
# Browsers share cookies between ports, so default names would clash with other local apps.
SESSION_COOKIE_NAME = "segue_session"
CSRF_COOKIE_NAME = "segue_csrf"

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3"}
if _database_url := env("SEGUE_DATABASE_URL", default=None):
    _database = parse_database_url(_database_url)
if _is_sqlite := _database["ENGINE"].endswith("sqlite3"):
    _database.setdefault("NAME", str(home.DIRECTORY / "segue.sqlite3"))
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # An acknowledged answer survives a power cut, and erased data is overwritten.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
        "PRAGMA secure_delete=ON; PRAGMA cache_size=-16000; PRAGMA journal_size_limit=67108864",
    }
elif find_spec("psycopg"):
    # Only raw SQL is prepared, on its third execution. See `core.db.cursors`.
    _defaults = {"connect_timeout": 10, "prepare_threshold": 2}
    _database["OPTIONS"] = _defaults | _database.get("OPTIONS", {})
else:
    raise ImproperlyConfigured("PostgreSQL needs an extra: pip install '.[postgres]'")
DATABASES = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}

_broker_url = env("SEGUE_BROKER_URL", default=None)
if _broker_url and not _broker_url.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("SEGUE_BROKER_URL must look like redis://host:6379/0")
SEGUE_EMBEDDED_BROKER = not _broker_url
SEGUE_BROKER_URL = _broker_url or f"sqla+sqlite:///{home.DIRECTORY}/broker.sqlite3"
# SQLite allows one writer at a time, so more processes would only wait for each other.
_process_count = 1 if _is_sqlite else min(4, os.process_cpu_count() or 1)
SEGUE_WEB_PROCESSES = read_int("SEGUE_WEB_PROCESSES", _process_count, range(1, 65))
SEGUE_ENDPOINT_CONCURRENCY = read_int("SEGUE_ENDPOINT_CONCURRENCY", 8, range(1, 65))
SEGUE_CHAT_MODELS = read_int("SEGUE_CHAT_MODELS", 4, range(1, 65))
SEGUE_STALL_HOURS = read_int("SEGUE_STALL_HOURS", 24, range(1, 8_761))
SEGUE_WORKBENCH_SOCKET = env("SEGUE_WORKBENCH_SOCKET", default=None)  # set only by `segue serve`
SEGUE_BACKUP_DIRECTORY = home.DIRECTORY / "backups"
SEGUE_CHECKPOINTS = home.DIRECTORY / "checkpoints"
# Lower packages reach these by name: they may not import `webapp`.
SEGUE_CELERY_APP = "webapp.celery.app"
SEGUE_CHILD_PROCESS = "webapp.operations.processes.ChildProcess"
SEGUE_ACTIVITY_CHECK = "annotation.assignment.slots.has_recent_lease"
# The keys are stored in `Job.handler`, so they never change.
SEGUE_JOB_HANDLERS = {
    "generation": "inference.generation.handlers.generate_chunk",
    "generation-preview": "inference.generation.handlers.preview_chunk",
    "judging": "inference.judges.jobs.judge_chunk",
    "training": "inference.training.jobs.run_training_job",
    "scoring": "reports.scoring.jobs.run_scoring_job",
    "corpus-description": "corpus.jobs.run_statistics_job",
    "topic-shift-extraction": "corpus.jobs.run_shift_extraction",
}
SEGUE_PLATFORMS = {
    "prolific": "prolific.platform.ProlificPlatform",
    "mturk": "mturk.platform.MTurkPlatform",
    "link": "crowd.platforms.link.LinkPlatform",
}

INSTALLED_APPS = [
    "webapp",
    "corpus",
    "notifications",
    "reports",
    "crowd",
    "inference",
    "annotation",
    "dialogues",
    "core",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "webapp.middleware.RequestAdmissionMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "webapp.middleware.AnnotatorApiMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.proxy.WorkbenchProxyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",  # reads the body, so it follows the login check
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.middleware.ErrorPageMiddleware",
    "axes.middleware.AxesMiddleware",
]

SECURE_CSP = {
    **dict.fromkeys(["default-src", "base-uri", "frame-ancestors"], (CSP.NONE,)),
    **dict.fromkeys(["script-src", "style-src", "connect-src", "form-action"], (CSP.SELF,)),
    "img-src": (CSP.SELF, "data:"),
}
ROOT_URLCONF = "webapp.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel ships the templates inside the package; a checkout has them beside it.
        "DIRS": [PACKAGE_DIRECTORY / "templates", PACKAGE_DIRECTORY.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "annotation.templatetags.studies",
                "core.templatetags.formatting",
                "core.templatetags.languages",
                "dialogues.templatetags.dialogues",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_CALLABLE = "core.accounts.views.handle_lockout"
AXES_CLIENT_IP_CALLABLE = "core.network.get_client_ip"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

REST_FRAMEWORK = {
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsers.JSONParser"],
    "DEFAULT_AUTHENTICATION_CLASSES": ["core.api.authentication.ResearcherTokenAuthentication"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "URL_FORMAT_OVERRIDE": None,  # `format` is a parameter of reports and exports
    "DEFAULT_PERMISSION_CLASSES": [
        "rest_framework.permissions.IsAuthenticated",
        "core.api.permissions.KnownQueryParameters",
    ],
    "EXCEPTION_HANDLER": "core.api.exception_handler.handle_exception",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Segue",
    "DESCRIPTION": "Human evaluation of dialogue.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "POSTPROCESSING_HOOKS": [],
}

DATA_UPLOAD_MAX_NUMBER_FIELDS = 6_000  # a role for each column of the widest table

USE_I18N = False  # see core.languages.activation
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "webapp.logs.RedactingFormatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "redacting"},
        "null": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # 4xx responses are routine, so their warnings are dropped.
        "django": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
        # These can quote a destination's URL, which holds its secret.
        "apprise": {"handlers": ["null"], "propagate": False},
        "urllib3": {"level": "ERROR"},
    },
}
