"""Django settings, from the environment. With none set, Loadbay runs embedded under LOADBAY_HOME."""

import gc
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from project.attachments import attachment_storage
from project.databases import databases
from project.environment import Environment
from project.home import secret_of

# Start-up and batches make objects by the hundred thousand, and few cycles. Python would look every 700.
gc.set_threshold(50_000)

env = Environment()
PACKAGE = Path(__file__).resolve().parent

LOADBAY_HOME = Path(env.str("LOADBAY_HOME", ".loadbay")).resolve()
SECRET_KEY = env.str("SECRET_KEY", "") or secret_of(LOADBAY_HOME, "secret-key")
SECRET_KEY_IS_LOCAL = not env.str("SECRET_KEY", "")
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
DEBUG = False

LOADBAY_APPS = env.list("LOADBAY_APPS", default=[])
INSTALLED_APPS = [
    "project",
    "edl",
    "datasources",
    "connectors",
    "scheduler",
    *LOADBAY_APPS,
    "project.admin_apps.Theme",
    "project.admin_apps.Admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "project.middleware.LargeBodyMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "project.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the checkout's templates inside this package, where APP_DIRS finds them.
        "DIRS": [PACKAGE.parent / "templates"] if (PACKAGE.parent / "manage.py").exists() else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
TIME_ZONE = env.time_zone("TIME_ZONE", "UTC")
USE_I18N = False


# Admin

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
FORMAT_MODULE_PATH = "project.formats"
UNFOLD = {
    "SITE_TITLE": "Loadbay",
    "SITE_HEADER": "Loadbay",
    "SITE_SYMBOL": "pallet",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}edl/icon.svg"}],
    "STYLES": [f"{STATIC_URL}edl/admin.css"],
    "SCRIPTS": [f"{STATIC_URL}edl/{name}.js" for name in ("forms", "keyboard", "upload")],
}

# The public address. With https, a proxy ends TLS and says so in X-Forwarded-Proto.

LOADBAY_URL = env.str("LOADBAY_URL", "").rstrip("/")
_public = urlsplit(LOADBAY_URL)
if LOADBAY_URL and not (_public.scheme in ("http", "https") and _public.hostname and not _public.path):
    raise ImproperlyConfigured("LOADBAY_URL must be an address without a path, such as https://data.example.")
ALLOWED_HOSTS = env.list("ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
if LOADBAY_URL:
    ALLOWED_HOSTS.append(str(_public.hostname))
    CSRF_TRUSTED_ORIGINS = [LOADBAY_URL]
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz/?$"]
    # Browsers' preload lists take a host only from a year upwards, so that step stays the operator's.
    SECURE_HSTS_SECONDS = env.int("SECURE_HSTS_SECONDS", 30 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = env.bool("SECURE_HSTS_INCLUDE_SUBDOMAINS", True)

# Email

if env.str("EMAIL_URL", ""):
    globals().update(env.email_url("EMAIL_URL"))
LOADBAY_HAS_EMAIL = bool(env.str("EMAIL_URL", ""))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", f"loadbay@{_public.hostname or 'localhost'}")

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = databases(env, LOADBAY_HOME)

# Targets of load-model and load-table

LOADBAY_MODELS = env.list("LOADBAY_MODELS", default=[])
LOADBAY_TABLES = env.list("LOADBAY_TABLES", default=[])

# Secrets and outbound calls

LOADBAY_ENCRYPTION_KEYS = env.list("LOADBAY_ENCRYPTION_KEYS", default=[])
# A database server may be shared by several machines, and each would make a key file of its own.
# Beside keys from the environment the file's key only decrypts, so that its secrets can be rotated.
if LOADBAY_ENCRYPTION_KEYS and (LOADBAY_HOME / "encryption-key").exists():
    LOADBAY_ENCRYPTION_KEYS.append(secret_of(LOADBAY_HOME, "encryption-key"))
elif not LOADBAY_ENCRYPTION_KEYS and DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    LOADBAY_ENCRYPTION_KEYS = [secret_of(LOADBAY_HOME, "encryption-key")]
LOADBAY_HTTP_ALLOWED_NETWORKS = env.list("LOADBAY_HTTP_ALLOWED_NETWORKS", default=[])
LOADBAY_HTTP_BLOCKED_NETWORKS = env.list("LOADBAY_HTTP_BLOCKED_NETWORKS", default=[])
LOADBAY_OUTPUT_ROOT = Path(env.str("LOADBAY_OUTPUT_ROOT", str(LOADBAY_HOME / "outputs"))).resolve()

# Inputs. A limit that is not set has its default in edl.data.limits.

LOADBAY_MAX_BODY_MB = env.int("LOADBAY_MAX_BODY_MB", 4096)
LOADBAY_MAX_FIELDS = env.int("LOADBAY_MAX_FIELDS", None)
LOADBAY_MAX_DEPTH = env.int("LOADBAY_MAX_DEPTH", None)
LOADBAY_MAX_ITEM_MB = env.int("LOADBAY_MAX_ITEM_MB", None)
LOADBAY_MAX_EXPANSION = env.int("LOADBAY_MAX_EXPANSION", None)
LOADBAY_MAX_SHEETS = env.int("LOADBAY_MAX_SHEETS", None)
LOADBAY_MAX_WORKBOOK_ENTRIES = env.int("LOADBAY_MAX_WORKBOOK_ENTRIES", None)
LOADBAY_MAX_BINARY_WORKBOOK_MB = env.int("LOADBAY_MAX_BINARY_WORKBOOK_MB", None)

# Attachments

STORAGES = {
    "default": attachment_storage(
        env.str("LOADBAY_ATTACHMENTS", "") or str(LOADBAY_HOME / "attachments"),
        env.str("AZURE_STORAGE_CONNECTION_STRING", ""),
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# REST API

LOADBAY_API_DOCUMENT_MB = env.int("LOADBAY_API_DOCUMENT_MB", 5)
LOADBAY_API_CALLS_PER_MINUTE = env.int("LOADBAY_API_CALLS_PER_MINUTE", 60_000)
REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "edl.api.auto_schema.AutoSchema",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {"TITLE": "Loadbay", "VERSION": "1", "SCHEMA_PATH_PREFIX": "/api/v1"}

# Engine

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "memory://localhost"
LOADBAY_LEASE_SECONDS = env.duration("LOADBAY_LEASE_SECONDS", 15)
LOADBAY_SWEEP_SECONDS = env.duration("LOADBAY_SWEEP_SECONDS", 1)
LOADBAY_PULSE_SECONDS = max(env.float("LOADBAY_PULSE_SECONDS", 10), 0.1)
LOADBAY_FIRST_PAUSE_SECONDS = env.duration("LOADBAY_FIRST_PAUSE_SECONDS", 1)
LOADBAY_OUTPUT_RETRIES = env.int("LOADBAY_OUTPUT_RETRIES", 30)
LOADBAY_SYNCHRONOUS_ITEMS = env.int("LOADBAY_SYNCHRONOUS_ITEMS", 100_000)
LOADBAY_SYNCHRONOUS_WAIT_SECONDS = env.float("LOADBAY_SYNCHRONOUS_WAIT_SECONDS", 20)
LOADBAY_CELERY_APP = "project.celery.app"

# Retention, in days after a Request has ended. 0 is for ever.

LOADBAY_KEEP_INPUT_DAYS = env.int("LOADBAY_KEEP_INPUT_DAYS", 30)
LOADBAY_KEEP_LINE_DAYS = env.int("LOADBAY_KEEP_LINE_DAYS", 30)
LOADBAY_KEEP_OUTPUT_DAYS = env.int("LOADBAY_KEEP_OUTPUT_DAYS", 30)
LOADBAY_KEEP_HISTORY_DAYS = env.int("LOADBAY_KEEP_HISTORY_DAYS", 365)
LOADBAY_KEEP_REQUEST_DAYS = env.int("LOADBAY_KEEP_REQUEST_DAYS", 0)

# Listeners

LOADBAY_REDELIVERY_HOURS = env.duration("LOADBAY_REDELIVERY_HOURS", 24)

# Streams

LOADBAY_STREAM_MODELS = env.list("LOADBAY_STREAM_MODELS", default=[])
LOADBAY_STREAM_DEFAULTS = {
    "max_retries": max(env.int("LOADBAY_STREAM_MAX_RETRIES", 5), 0),
    "grouping_timeout_ms": max(env.int("LOADBAY_STREAM_GROUPING_TIMEOUT_MS", 5000), 0),
    "group_size_max": max(env.int("LOADBAY_STREAM_GROUP_SIZE_MAX", 50), 1),
    "batch": env.bool("LOADBAY_STREAM_BATCH", False),
    "batch_limit": min(max(env.int("LOADBAY_STREAM_BATCH_LIMIT", 200), 1), 10_000),
    "batch_release_timeout_ms": max(env.int("LOADBAY_STREAM_BATCH_RELEASE_TIMEOUT_MS", 1000), 0),
}

# Logging

LOADBAY_LOG_LEVEL_SECONDS = env.float("LOADBAY_LOG_LEVEL_SECONDS", 2)
_log_format = env.choice("LOG_FORMAT", ("plain", "json"), "plain")
_log_level = env.choice("LOG_LEVEL", ("DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL"), "INFO")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"class": "edl.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "loadbay": {"level": _log_level},
        # Without handlers of its own, since Django's would mail a failed call's data to the admins.
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
