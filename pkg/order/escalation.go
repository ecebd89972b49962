package order

import (
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

// escalations are the keys of a Pod that give it more than its sandbox, in lower case: the host, another
// identity, other people's data, or a way past the scheduler and admission.
var escalations = strings.Fields(`
	securitycontext privileged allowprivilegeescalation capabilities procmount sysctls
	runasuser runasgroup runasnonroot fsgroup supplementalgroups seccompprofile apparmorprofile selinuxoptions windowsoptions
	hostpath hostnetwork hostpid hostipc hostport hostip hostusers hostprocess hostaliases shareprocessnamespace mountpropagation volumedevices
	serviceaccount serviceaccountname serviceaccounttoken automountserviceaccounttoken podcertificate
	secretkeyref secretref configmapkeyref envfrom imagepullsecrets resourceclaims
	runtimeclassname nodename ephemeralcontainers ownerreferences finalizers`)

// refuseEscalation records each such key at any depth, by its path, however it is spelled.
func refuseEscalation(ps *input.Problems, field string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			refuseEscalation(ps, input.Index(field, i), item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			at := field + "." + input.Clip(key)
			// A key that starts with $ is a directive to a merge, and can delete what makes the Pod safe.
			if strings.HasPrefix(key, "$") || slices.Contains(escalations, strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))) {
				ps.Add(at, "could give the Pod more than its sandbox; remove it")
			} else {
				refuseEscalation(ps, at, value[key])
			}
		}
	}
}
