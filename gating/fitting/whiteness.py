"""What a fit of a model and one of a function both ask, before R may fall below the stated accuracy."""

FLOOR = 0.1
"""The least share of the stated variance that is taken as scatter. With less, the margin would grow without
bound, and with it the claimed error of every state that slow error does not reach, such as the speed."""
FEWEST_ROWS = 200
"""A shorter log often passes although its error is slow."""
