#!lua
-- needs: graph
-- Set an issue's agent (or none) and whether it is resolved.

local key = current(request.issue)
set_agent(key, request.agent)
set_state(key, request.state)
set(key, 'rev', 'tracked-' .. call('INCR', 'lh:tokens'), 'owned', 1)
retain_around(key)
return 'null'
