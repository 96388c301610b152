from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe


@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """Liveness. It asks nothing of the database, since restarting the web server would not mend that."""
    return JsonResponse({"status": "ok"})
