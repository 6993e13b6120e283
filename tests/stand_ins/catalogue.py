"""Every stand-in PM tool, by the name that parametrised tests show."""

from pkgutil import resolve_name

STAND_INS = {
    "github": "tests.stand_ins.github:GitHub",
    "gitlab": "tests.stand_ins.gitlab:GitLab",
    "jira-cloud": "tests.stand_ins.jira:JiraCloud",
    "jira-dc": "tests.stand_ins.jira:JiraDataCenter",
}


def stand_in(name, **options):
    return resolve_name(STAND_INS[name])(**options)
