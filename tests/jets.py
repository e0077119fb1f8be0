"""Small cases of the reference jet."""

from podleap.jet import load_case

JET = load_case("jet2d").changed(time={"spin_up": 0})


SMALL = JET.changed(
    grid={"length": 10, "height": 6, "span": 4, "x_cells": 24, "y_cells": 20, "z_cells": 6}
    | {"axis_spacing": 0.15},
    time={"precision": "float64", "interval": 1},
)


def arrays_of(jet):
    *velocity, polymer = jet.fields()
    return [field.array for field in velocity] + list(polymer.components.values())


PULSED = """
[flow]
weissenberg = 5
pulse_amplitude = 0.05
pulse_period = 8
[grid]
length = 8
height = 6
x_cells = 24
y_cells = 24
axis_spacing = 0.2
[time]
interval = 1
spin_up = 160
"""
