#!lua flags=allow-oom
-- needs: lanes
-- Set aside the most that a model call can cost, or with `used`, replace that with what it did cost.

local agent, subject = request.lease.agent, request.lease.subject
local day, journal = 'lh:spend:' .. request.day, 'lh:turn:' .. lane(agent, subject)
local reservation = 'reserved ' .. request.lease.token

local function charge(amount)
  call('HINCRBY', day, 'tokens', amount.tokens)
  call('HINCRBYFLOAT', day, 'dollars', amount.dollars)
  call('HINCRBY', day, 'tokens ' .. agent, amount.tokens)
  call('HINCRBYFLOAT', day, 'dollars ' .. agent, amount.dollars)
  if call('EXISTS', 'lh:issue:' .. subject) == 1 then call('HINCRBY', 'lh:issue:' .. subject, 'spent', amount.tokens) end
  if holds(request.lease) then call('HINCRBY', journal, 'spent', amount.tokens) end
  call('EXPIRE', day, 13 * MONTH)
end

if request.used then
  if call('HDEL', 'lh:reservations', reservation) == 1 then charge(request.used) end
  return '"granted"'
end
if not holds(request.lease) then return '"fenced"' end

-- What other calls have set aside. One whose worker died may have been billed, so it counts as spent.
local others = {tokens = 0, dollars = 0}
local reservations = call('HGETALL', 'lh:reservations')
for index = 1, #reservations, 2 do
  local other = cjson.decode(reservations[index + 1])
  if other.deadline < now then
    call('HDEL', 'lh:reservations', reservations[index])
    call('HINCRBY', day, 'tokens', other.tokens)
    call('HINCRBYFLOAT', day, 'dollars', other.dollars)
  elseif reservations[index] ~= reservation then
    others.tokens, others.dollars = others.tokens + other.tokens, others.dollars + other.dollars
  end
end

local most, limits = request.most, request.limits
local today = fields(day, 'tokens', 'dollars')
local tokens, dollars = most.tokens + (today.tokens or 0), most.dollars + (today.dollars or 0)
if most.tokens + (call('HGET', journal, 'spent') or 0) > limits.turn_tokens then return '"turn"' end
if most.tokens + (get(subject, 'spent') or 0) > limits.issue_tokens then return '"issue"' end
if tokens > limits.day_tokens or dollars > limits.day_dollars then
  if call('HSETNX', day, 'exhausted', 1) == 1 then
    call('EXPIRE', day, 13 * MONTH)
    escalate(nil, 'budget', "The crew has reached today's budget. Work resumes at 00:00 UTC, or when you raise the limit.")
  end
  return '"day"'
end
if tokens + others.tokens > limits.day_tokens or dollars + others.dollars > limits.day_dollars then return '"crowded"' end
if call('HEXISTS', day, 'exhausted') == 0 then withdraw(nil, 'budget') end
most.deadline = now + request.patience
call('HSET', 'lh:reservations', reservation, cjson.encode(most))
return '"granted"'
