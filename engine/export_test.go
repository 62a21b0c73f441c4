package engine

// Workers counts the goroutines that have judged groups.
func (e *Engine) Workers() int { return len(e.workers) }

// SetRunbook is for a test whose harness has made the engine already.
func (e *Engine) SetRunbook(url string) { e.links.Runbook = url }
