#!lua flags=allow-oom
-- needs: lanes
-- Extend leases. Returns those that are lost.

local lost = {}
for _, lease in ipairs(request.leases) do
  if holds(lease) then
    call('ZADD', 'lh:leases', now + request.lease, lane(lease.agent, lease.subject))
  else
    lost[#lost + 1] = lease
  end
end
return cjson.encode({items = list(lost)})
