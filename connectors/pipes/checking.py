"""The Validate pipe."""

from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

import polars as pl
from django import forms

from connectors.pipes.base import Need, Passing, Step, needs_of
from edl.data.batches import Batch
from edl.data.columns import cells_of
from edl.data.names import quoted
from edl.expressions import numbers
from edl.expressions.evaluation import Evaluation
from edl.expressions.fields import ExpressionField
from edl.expressions.parsing import parse
from edl.expressions.trees import BOOLEAN, NUMBER, TEXT, Node, fields_of
from edl.models import Organization
from edl.options import MappingField, NamesField, OptionsForm
from edl.registry import register


def _validate_bound(text: str) -> None:
    try:
        _, digits, exponent = Decimal(text).as_tuple()
    except InvalidOperation:
        exponent = "n"
    if isinstance(exponent, str) or max(len(digits) + max(exponent, 0), -exponent) > numbers.DIGITS:
        raise forms.ValidationError("Give a number, such as 0 or 99.95.")


def _whole(pattern: str) -> str:
    return f"^(?:{pattern})$"


def _validate_pattern(pattern: str) -> None:
    try:
        for tried in (pattern, _whole(pattern)):
            pl.Series([""]).str.contains(tried)
    except pl.exceptions.PolarsError:
        raise forms.ValidationError(
            "Give a regular expression, without look-around or backreferences."
        ) from None


@register("Validate")
class Validate(Passing):
    """Only `required` minds an empty or absent field. A deletion is not checked."""

    label = "Reject the items that break a rule"

    class Options(OptionsForm):
        required = NamesField(required=False, help_text="Fields that must have a value.")
        minimum = MappingField(
            values=forms.CharField(validators=[_validate_bound]),
            required=False,
            help_text="The least of each field.",
        )
        maximum = MappingField(
            values=forms.CharField(validators=[_validate_bound]),
            required=False,
            help_text="The most of each field.",
        )
        pattern = MappingField(
            values=forms.CharField(validators=[_validate_pattern], strip=False),
            required=False,
            help_text="For each field, a regular expression that its whole value must match.",
        )
        allowed = MappingField(
            values=NamesField(), required=False, help_text="For each field, its list of values."
        )
        gtin = NamesField(label="GTIN", required=False, help_text="Fields with an EAN, UPC or other GTIN.")
        rules = MappingField(
            values=ExpressionField(BOOLEAN),
            required=False,
            help_text="Messages, each with a condition that must not be false.",
        )

    def reads(self, organization: Organization) -> Mapping[str, str]:
        bounded = dict.fromkeys([*self.options["minimum"], *self.options["maximum"]], NUMBER)
        named = dict.fromkeys(
            [*self.options["pattern"], *self.options["allowed"], *self.options["gtin"]], TEXT
        )
        return named | fields_of(parse(rule, BOOLEAN) for rule in self.options["rules"].values()) | bounded

    def needs(self, organization: Organization) -> Sequence[Need]:
        options, by_field = self.options, ("minimum", "maximum", "pattern", "allowed", "gtin")
        checked = [Need(option, name, optional=True) for option in by_field for name in options[option]]
        return checked + needs_of("rules", (parse(rule, BOOLEAN) for rule in options["rules"].values()))

    def process_batch(self, batch: Batch, step: Step) -> Batch:
        options, checked = self.options, batch.filter(~batch.deletes)
        evaluation, reject = Evaluation(checked, step), partial(_reject, checked, step)
        for name in options["required"]:
            blank = cells_of(checked, name).text.str.strip_chars().fill_null("") == ""
            step.outcome.reject_items(checked.positions.filter(blank), "It needs a value.", name)
        for name in sorted({*options["minimum"], *options["maximum"]}):
            number = Evaluation(checked, step, name).value(
                Node("field", NUMBER, value=name), evaluation.everyone
            )
            for option, sign, words in (("minimum", -1, "less"), ("maximum", 1, "more")):
                if (bound := options[option].get(name)) is not None:
                    beyond = numbers.compare(number, numbers.constant(Decimal(bound), len(checked))) == sign
                    reject(name, lambda _, beyond=beyond: beyond, f"is {words} than {bound}.")
        for name, pattern in sorted(options["pattern"].items()):
            reject(name, lambda text, p=pattern: ~text.str.contains(_whole(p)), f"does not match {pattern}.")
        for name, allowed in sorted(options["allowed"].items()):
            reject(name, lambda text, a=allowed: ~text.is_in(a), f"is not one of {quoted(allowed)}.")
        for name in options["gtin"]:
            shaped = r"^(?:[0-9]{8}|[0-9]{12,14})$"
            reject(
                name, lambda text, s=shaped: ~text.str.contains(s), "is not a GTIN of 8, 12, 13 or 14 digits."
            )
            reject(name, _wrong_check_digit, "has the wrong check digit.")
        for message, rule in sorted(options["rules"].items()):
            evaluation.fail(evaluation.everyone, ~step.verdicts(checked, parse(rule, BOOLEAN))[0], message)
        return batch


def _reject(batch: Batch, step: Step, name: str, is_bad: Any, cause: str) -> None:
    text = cells_of(batch, name).text
    if (bad := is_bad(text) & (text != "")).any():
        step.outcome.reject_values(batch.positions.filter(bad), name, text.filter(bad), cause)


def _wrong_check_digit(text: pl.Series) -> pl.Series:
    """From the right, the digits weigh 1, 3, 1, 3 and so on, and their sum ends in 0."""
    number = text.cast(pl.Int64, strict=False)
    total = number % 10
    for place in range(1, 14):
        number = number // 10
        total = total + number % 10 * (3 if place % 2 else 1)
    return total % 10 != 0
