#!lua flags=allow-oom
-- Report on something taken from a schedule: again after `delay`, or with none, done.
-- If it was asked for again meanwhile, or another worker has taken it over, that stands.

local name = 'lh:' .. request.schedule
if tonumber(call('ZSCORE', name, request.id)) ~= request.due then return 'null' end
if request.delay then
  call('ZADD', name, now + request.delay, request.id)
  if request.payload then call('HSET', 'lh:payloads:' .. request.schedule, request.id, request.payload) end
  if request.delay == 0 then ring(request.schedule) end
  return cjson.encode(now + request.delay)
end
call('ZREM', name, request.id)
call('HDEL', 'lh:payloads:' .. request.schedule, request.id)
return 'null'
