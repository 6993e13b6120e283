#!lua flags=allow-oom
-- needs: lanes
-- Lease ready lanes, one for each agent in turn, so that a busy agent starves no other.

expire_leases()
call('ZADD', 'lh:workers', now, request.worker)
call('ZREMRANGEBYSCORE', 'lh:workers', '-inf', now - request.lease)

local function lease_one(agent)
  local limit = tonumber(call('HGET', 'lh:roster', agent))
  local oldest = call('ZRANGE', 'lh:ready:' .. agent, 0, 0, 'WITHSCORES')
  if not (limit and oldest[1]) then
    call('ZREM', 'lh:awake', agent)
  elseif tonumber(oldest[2]) <= now and call('HLEN', 'lh:working:' .. agent) < limit then
    call('ZADD', 'lh:awake', now, agent)
    return take_lease(agent, oldest[1], request.lease)
  end
end

local leases = {}
local agents = call('ZRANGE', 'lh:awake', 0, -1)
while #agents > 0 do
  local served = {}
  for _, agent in ipairs(agents) do
    local lease = #leases < request.most and lease_one(agent)
    if lease then leases[#leases + 1], served[#served + 1] = lease, agent end
  end
  agents = served
end
if #leases > 0 and #leases == request.most then ring('turns') end -- Another worker may have room.
return cjson.encode({items = list(leases)})
