package redis

import "github.com/redis/go-redis/v9"

// once makes a script safe to send twice, which go-redis does when a reply is
// lost. body returns 0 if it has changed something. That leaves a receipt, whose
// key and life are the last key and argument, and a repeat gets the same answer.
func once(body string) *redis.Script {
	return redis.NewScript(`
local receipt = KEYS[#KEYS]
if redis.call('EXISTS', receipt) == 1 then return 0 end
local answer = (function()` + body + ` end)()
if answer == 0 then redis.call('SET', receipt, 1, 'PX', ARGV[#ARGV]) end
return answer`)
}

// readValue sets "value" to that of KEYS[1]. A stored value begins with the id of
// the Redis process that took it, and counts for no other. After a restart from a
// snapshot, or a failover, it may be one that had been changed since: an approval
// that was spent would be good again.
const readValue = `
local info = redis.pcall('INFO', 'server')
if type(info) ~= 'string' then error('mcpmount needs the INFO command to notice a restart of Redis; add +info to the ACL of this user') end
local _, at = string.find(info, 'run_id:', 1, true)
local process = string.sub(info, at + 1, at + 16)
local stored = redis.call('GET', KEYS[1]) or ''
local value = ''
if string.sub(stored, 1, #process) == process then value = string.sub(stored, #process + 1) end
`

var getScript = redis.NewScript(readValue + `return value`)

var swapScript = once(readValue + `
if value ~= ARGV[1] then return 1 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], process .. ARGV[2], 'PX', ARGV[3]) end
return 0`)

// takeScript keeps the time at which the bucket is full again, in microseconds by
// the server's clock, so the replicas' clocks do not matter.
var takeScript = once(`
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local debt = math.max((tonumber(redis.call('GET', KEYS[1])) or 0) - now, 0) + ARGV[1]
local wait = debt - ARGV[1] * ARGV[2]
if wait > 0 then return wait end
redis.call('SET', KEYS[1], string.format('%.0f', now + debt), 'PX', string.format('%.0f', math.ceil(debt / 1000)))
return 0`)

// publishScript appends to a stream, where a message waits a minute for a replica
// that is reconnecting. Pub/sub would drop it. Messages are numbered, so that a
// reader knows when it has missed one.
var publishScript = once(`
local number = redis.call('INCR', KEYS[2])
local oldest = string.format('%.0f', (redis.call('TIME')[1] - 60) * 1000)
redis.call('XADD', KEYS[1], 'MAXLEN', '~', 2048, '*', 'number', number, 'message', ARGV[1])
redis.call('XTRIM', KEYS[1], 'MINID', oldest)
redis.call('EXPIRE', KEYS[1], 60)
redis.call('EXPIRE', KEYS[2], 86400)
return 0`)

// tailScript returns the id after which new messages will come, and the count so far.
var tailScript = redis.NewScript(`
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
return {last and last[1] or '0-0', redis.call('GET', KEYS[2]) or '0'}`)
