"""Stand-ins for Jira Cloud and Jira Data Center. With `public=True` every project is a service desk."""

from tests.stand_ins.jira.cloud import JiraCloud
from tests.stand_ins.jira.data_center import JiraDataCenter

__all__ = ["JiraCloud", "JiraDataCenter"]
