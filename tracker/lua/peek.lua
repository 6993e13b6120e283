#!lua flags=no-writes
-- One page of an inbox, oldest first.

local name, entries = 'lh:inbox:' .. request.agent, {}
for index, found in ipairs(call('XRANGE', name, request.after and '(' .. request.after or '-', '+', 'COUNT', request.most)) do
  local entry = cjson.decode(found[2][2])
  entry.id, entry.issue = found[1], current(entry.issue)
  entries[index] = entry
end
return cjson.encode({items = list(entries), total = call('XLEN', name)})
