"""Widgets in the theme's style for forms that are not a model's, and the place to drop a file."""

from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold import widgets


class DropWidget(forms.FileInput):
    """Takes a dropped file. Its form is then sent with a progress bar."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        # The theme's script writes a chosen file's name into the first text input three levels up.
        return format_html(
            '<label class="lb-drop"><span class="lb-file"><span>{}</span></span>'
            '<input type="text" hidden disabled>'
            '<span class="material-symbols-outlined" aria-hidden="true">upload_file'
            '</span><span class="lb-drop-text" aria-live="polite">Drop a file here, or click to choose one.'
            '</span><progress max="1" value="0" hidden aria-label="Upload"></progress></label>',
            super().render(name, value, attrs, renderer),
        )


def style(field: forms.Field) -> None:
    widget = field.widget
    if "class" in widget.attrs or isinstance(widget, forms.FileInput | forms.RadioSelect):
        return
    if type(widget) is forms.Select:
        field.widget = widgets.UnfoldAdminSelectWidget(widget.attrs, widget.choices)
        field.widget.is_required = widget.is_required
    elif isinstance(widget, forms.CheckboxInput):
        widget.attrs["class"] = " ".join(widgets.SWITCH_CLASSES)
    elif isinstance(widget, forms.Textarea):
        widget.attrs |= {"class": " ".join(widgets.TEXTAREA_CLASSES), "rows": 4}
    else:
        widget.attrs["class"] = " ".join(widgets.INPUT_CLASSES)


class StyledForm(forms.Form):
    """A form for `edl/form.html`."""

    use_required_attribute = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            style(field)


def show_when(field: forms.Field, name: str, chooser: str, *values: str) -> None:
    """Show the field called `name` only while the form's field `chooser` has one of these values."""
    # A foreign key's menu is wrapped, and in a form's copy the wrapper's attributes no longer reach it.
    widget: Any = getattr(field.widget, "widget", field.widget)
    widget.attrs |= {"data-name": name, "data-when": chooser, "data-is": " ".join(values)}
