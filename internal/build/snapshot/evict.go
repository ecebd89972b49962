package snapshot

import "fmt"

// Evict removes a snapshot that no other run will ask for, unless it is in use or pinned.
func (c *Cache) Evict(key string) error {
	if !keyPattern.MatchString(key) {
		return fmt.Errorf("%q does not name a snapshot", key)
	}
	_, err := c.evict(key)
	return err
}
