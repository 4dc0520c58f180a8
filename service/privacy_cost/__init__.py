"""What privatized or missing protected attributes cost a fairness study.

The public modules are `privacy_cost.core`, `.client`, `.schemas` and `.tables`, and of each only the names
in its `__all__`.
"""

__version__ = "1.0.0"
