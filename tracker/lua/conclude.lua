#!lua flags=allow-oom
-- Record a write's result, unless it has one. Returns the one that stands.

local name = 'lh:write:' .. request.id
if call('EXISTS', name) == 0 then return cjson.encode(request.result) end
call('HSETNX', name, 'result', request.result)
return cjson.encode(call('HGET', name, 'result'))
