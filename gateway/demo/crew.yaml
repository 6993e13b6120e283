name: Acme
models:
  default:
    model: ${DEMO_MODEL}
    DEMO_ACCESS
guards:
  day_dollars: 2
integrations: # With no tokens they only receive, so the demo calls none of these sites.
  board: {}
  jira: {url: "https://acme.example", webhook_secret: "${DEMO_SECRET}"}
  github: {webhook_secret: "${DEMO_SECRET}"}
  gitlab: {webhook_secret: "${DEMO_SECRET}"}
roles:
  - {handle: founder, kind: human}
units:
  - name: Product
    lead: lead
    projects: [board:TASK]
    roles:
      - {handle: lead, title: Tech lead}
      - {handle: api, backstory: Built the billing service., skills: [postgres, python, invoices]}
      - {handle: web, backstory: Owns the web app., skills: [css, accessibility, forms]}
  - name: Platform # Nothing runs these agents, so what wakes them stays in their inboxes.
    lead: platform-lead
    projects: [jira:ENG, github:acme/api, gitlab:acme/infra]
    roles:
      - {handle: platform-lead, executor: external}
      - {handle: ops, executor: external, accounts: {gitlab: {name: acme-ops, id: 41}}}
      - {handle: security, executor: external}
