"""The workloads of the stages for masks and maps."""

from task import Task

TASKS: list[Task] = []
