"""Refusing a page's large body on the headers, before the CSRF check reads its files onto the disk."""

from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

#: A body of up to this size stays in memory, and anyone may send one.
SMALL_BODY_BYTES = 512 << 10


class LargeBodyMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        length = str(request.META.get("CONTENT_LENGTH") or "").strip()
        # The API is exempt from the CSRF check, and looks at the key and the length before it reads.
        if not length or getattr(view, "csrf_exempt", False):
            return None
        if not length.isdecimal():
            return HttpResponse("The Content-Length is not a number.", "text/plain", status=400)
        if int(length) > settings.LOADBAY_MAX_BODY_MB << 20:
            message = f"The upload is larger than {settings.LOADBAY_MAX_BODY_MB:,} MB. Split the file."
            return HttpResponse(message, "text/plain", status=413)
        if int(length) > SMALL_BODY_BYTES and not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        return None
