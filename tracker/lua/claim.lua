#!lua flags=allow-oom
-- needs: lanes
-- Lease ready lanes to an external agent, and return their entries.

expire_leases()
local agent, entries = request.agent, {}
if call('EXISTS', 'lh:paused') == 1 then return '{}' end
for _, subject in ipairs(call('ZRANGEBYSCORE', 'lh:ready:' .. agent, '-inf', now, 'LIMIT', 0, request.most)) do
  if #entries >= request.most then break end
  take_lease(agent, subject, request.lease)
  for _, entry in ipairs(runnable(agent, subject, request.most - #entries)) do
    entries[#entries + 1] = entry
    call('HSET', 'lh:turn:' .. lane(agent, subject), 'claimed ' .. entry.id, 1)
  end
end
return cjson.encode({items = list(entries)})
