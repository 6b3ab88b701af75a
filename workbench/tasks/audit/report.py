from workbench.tasks.analyses import REPORT as AUDIT_REPORT

__all__ = ["AUDIT_REPORT"]
