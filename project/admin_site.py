"""The admin site. It must not import `edl.admin` while it is made, since that registers windows with it."""

from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from unfold.sites import UnfoldAdminSite


class Site(UnfoldAdminSite):
    index_title = "Home"
    index_template = "project/dashboard.html"

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        # It would list every selected row, and ask no window whether a row may go.
        self.disable_action("delete_selected")

    def get_urls(self) -> list[Any]:
        from edl.admin.logins import LoginForm
        from edl.admin.navigation import page_urls

        self.login_form = LoginForm
        # The shortcut behind "View on site" looks up any object of any tenant.
        own = [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]
        return [*page_urls(self), *own]

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        from project.dashboard.views import dashboard

        return super().index(request, dashboard(request) | (extra_context or {}))

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def serve(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            # An upload's script only asks where it was sent. A page would use up the flash messages.
            if request.method == "GET" and "X-Loadbay-Upload" in request.headers:
                return HttpResponse(status=204)
            return view(request, *args, **kwargs)

        return super().admin_view(serve, cacheable)

    def get_sidebar_list(self, request: HttpRequest) -> list[dict[str, Any]]:
        from edl.admin.navigation import sidebar

        return sidebar(self, request)
