"""What runs inside an environment.

Standard library only, Python 3.6 syntax, and nothing imported from the rest of tfrepro.
"""
