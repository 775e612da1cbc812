"""A Django REST Framework application with drf-spectacular's defaults. It keeps its data in the folder DATA."""

import os
from pathlib import Path
from typing import Any

import django
from django.conf import settings

DATA = Path(os.environ["DATA"])
settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA / "tracker.db"}},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework",
        "rest_framework.authtoken",
        "drf_spectacular",
    ],
    MEDIA_ROOT=DATA,
    MEDIA_URL="/media/",
    ROOT_URLCONF=__name__,
    SECRET_KEY="only-for-tests",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "PAGE_SIZE": 25,
    },
)
django.setup()

# Django must be set up before these are imported.
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, models
from django.http import FileResponse, HttpResponse
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularRedocView, SpectacularSwaggerView
from rest_framework import routers, serializers, viewsets
from rest_framework.authtoken.models import Token
from rest_framework.decorators import action
from rest_framework.request import Request


class Record(models.Model):
    objects: models.Manager[Any]

    class Meta:
        abstract = True
        app_label = "tracker"
        ordering = ("id",)


class Project(Record):
    name: "models.CharField[str, str]" = models.CharField(max_length=50)


class Ticket(Record):
    project: "models.ForeignKey[Project, Project]" = models.ForeignKey(Project, models.CASCADE)
    title: "models.CharField[str, str]" = models.CharField(max_length=100)
    state: "models.CharField[str, str]" = models.CharField(max_length=10, default="open")
    points: "models.IntegerField[int, int]" = models.IntegerField(default=1)


class Attachment(Record):
    caption: "models.CharField[str, str]" = models.CharField(max_length=100)
    file = models.FileField()


def serializer_of(model: type[Record]) -> type[serializers.ModelSerializer[Any]]:
    meta = type("Meta", (), {"model": model, "fields": "__all__"})
    return type(f"{model.__name__}Serializer", (serializers.ModelSerializer,), {"Meta": meta})


class Projects(viewsets.ModelViewSet[Project]):
    queryset = Project.objects.all()
    serializer_class = serializer_of(Project)


class Tickets(viewsets.ModelViewSet[Ticket]):
    queryset = Ticket.objects.all()
    serializer_class = serializer_of(Ticket)

    def get_queryset(self) -> models.QuerySet[Ticket]:
        """No generator can see this filter, so the document omits it."""
        state = self.request.query_params.get("state")
        tickets = super().get_queryset()
        return tickets.filter(state=state) if state else tickets


class Attachments(viewsets.ModelViewSet[Attachment]):
    queryset = Attachment.objects.all()
    serializer_class = serializer_of(Attachment)

    @action(detail=True)
    def content(self, request: Request, pk: str) -> FileResponse:
        return FileResponse(self.get_object().file.open())


router = routers.SimpleRouter()
router.register("projects", Projects)
router.register("tickets", Tickets)
router.register("attachments", Attachments)
urlpatterns = [
    path("health", lambda _: HttpResponse("ok")),
    path("api/", include(router.urls)),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/schema/swagger-ui/", SpectacularSwaggerView.as_view(url_name="schema")),
    path("api/schema/redoc/", SpectacularRedocView.as_view(url_name="schema")),
]

if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        for table in (Project, Ticket, Attachment):
            editor.create_model(table)
    Token.objects.create(user=User.objects.create_user("alice"), key=os.environ["TRACKER_TOKEN"])
    projects = [Project.objects.create(name=name) for name in ("shop", "wiki", "billing")]
    Ticket.objects.bulk_create(
        Ticket(project=projects[n * n % 7 % 3], title=f"Ticket {n}", state="open" if n % 4 else "closed", points=n % 13)
        for n in range(260)
    )
    call_command("runserver", f"{os.environ['HOST']}:{os.environ['PORT']}", "--noreload", "--skip-checks")
