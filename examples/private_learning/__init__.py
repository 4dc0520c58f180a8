"""The experiments of "How unfair is private learning?" (Sanyal, Hu and Yang, UAI 2022). See docs/experiments.md."""
