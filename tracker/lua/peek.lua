#!lua flags=no-writes
-- needs: lanes
-- One page of an inbox, oldest first.

local name, entries = 'lh:inbox:' .. request.agent, {}
for index, found in ipairs(call('XRANGE', name, request.after and '(' .. request.after or '-', '+', 'COUNT', request.most)) do
  entries[index] = decode_entry(request.agent, found)
end
return cjson.encode({items = list(entries), total = call('XLEN', name)})
