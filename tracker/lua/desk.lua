#!lua flags=allow-oom
-- needs: lanes
-- Take the agent's triage desk, which is free again when the lease that took it ends.

if not holds(request) then return 'null' end
local taken = call('HGET', 'lh:desks', request.agent)
taken = taken and cjson.decode(taken)
if taken and taken.token ~= request.token and holds(taken) then return 'false' end
call('HSET', 'lh:desks', request.agent, ARGV[1])
return 'true'
