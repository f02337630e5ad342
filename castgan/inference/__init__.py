"""Apply networks to arrays, files and folders. `Suppressor` imports torch only when it is built."""

CODE = ("imaging", "inference", "networks")
"""The packages whose source decides a result."""
