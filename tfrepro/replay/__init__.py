"""Makes scripts of the record of a project's run. It runs nothing: `tfrepro.extraction` does.

A `Record` has the steps that the project made in TensorFlow. A `Plan` chooses among them, and says
what stands in for the rest. `starts` offers the first plans, and `passes` the smaller ones.
"""
