"""The charts, one to a module. They take numbers from the engine and draw them.

`chart.Chart` is the base of them all. `plot.Plot` adds axes, and `painted.PaintedChart` a blank canvas.
"""
