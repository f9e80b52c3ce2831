"""Standard errors, tests and intervals for logistic models. No invalid figure is given.

`Analysis` joins a model to its rows, and each other module makes one `ResultTable` from that.
"""
