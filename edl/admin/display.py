"""Pieces of pages. Each escapes what it is given."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Model
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

MOST_CHARACTERS = 20_000
_CUT = SafeString('<p class="lb-note">Only the start is shown.</p>')
_TONES = {"SUCCESS": "good", "ERROR": "bad", "PROCESSING": "busy"}


def badge(text: str, tone: str = "") -> SafeString:
    """A coloured label. The tone is good, bad, busy or warning; a status brings its own."""
    tone = tone or _TONES.get(text.upper(), "plain")
    return format_html('<span class="lb-badge lb-{}">{}</span>', tone, text)


def link(target: Model | str | None, text: Any = None) -> str:
    """A link to an address, or to a row's page."""
    if target is None:
        return "-"
    url = target
    if isinstance(target, Model):
        try:
            url = reverse(
                f"admin:{target._meta.app_label}_{target._meta.model_name}_change", args=[target.pk]
            )
        except NoReverseMatch:
            return format_html("{}", text or target)
    return format_html('<a class="lb-link" href="{}">{}</a>', url, text or target)


def moment(time: datetime | None) -> str:
    return f"{timezone.localtime(time):%Y-%m-%d %H:%M:%S}" if time else "-"


def text_block(text: str, limit: int = MOST_CHARACTERS, *, cut: bool = False) -> str:
    """Text as it is, up to a limit. `cut` says that it is only the start already."""
    if not text:
        return "-"
    note = _CUT if cut or len(text) > limit else ""
    return format_html('<pre class="lb-text" tabindex="0">{}</pre>{}', text[:limit], note)


def shortened(text: str | None, limit: int) -> str:
    return f"{text[:limit]}…" if text and len(text) > limit else text or ""


def value(text: str | None, limit: int = MOST_CHARACTERS) -> str:
    """A field's value, in which a null cannot be taken for a text."""
    if text is None:
        return badge("Empty")
    return format_html('<span class="lb-value">{}</span>', shortened(text, limit))


def facts(pairs: Mapping[str, Any]) -> str:
    if not pairs:
        return "-"
    rows = format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs.items())
    return format_html('<dl class="lb-facts">{}</dl>', rows)


def table(headers: Sequence[Any], rows: Iterable[Sequence[Any]]) -> SafeString:
    def cells(tag: str, values: Sequence[Any]) -> SafeString:
        return format_html_join("", "<{0}>{1}</{0}>", ((tag, "" if v is None else v) for v in values))

    return format_html(
        '<div class="lb-table" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>',
        cells("th", headers),
        format_html_join("", "<tr>{}</tr>", ((cells("td", row),) for row in rows)),
    )
