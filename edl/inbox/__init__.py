"""The Error inbox: every open error by its cause, and what can be done about it."""
