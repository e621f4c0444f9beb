package controller

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
)

// TenantReconciler keeps one row of the accounts table for each tenant.
type TenantReconciler struct {
	client.Client
	// Live reads from the API server, past the informers' cache.
	Live     client.Reader
	Database *pgxpool.Pool
	Bug      Bug
}

// SetupWithManager registers the controller.
func (r *TenantReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Tenant{}).Complete(r)
}

// Reconcile makes one tenant's row match it.
func (r *TenantReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	tenant := &v1.Tenant{}
	if err := r.Live.Get(ctx, request.NamespacedName, tenant); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !tenant.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.finalize(ctx, tenant)
	}
	if tenant.Status.Phase == "Failed" {
		return ctrl.Result{}, nil
	}
	if controllerutil.AddFinalizer(tenant, finalizer) {
		if err := r.Update(ctx, tenant); err != nil {
			return ctrl.Result{}, err
		}
	}
	account, err := r.store(ctx, tenant)
	status := v1.TenantStatus{Account: account, Phase: "Active"}
	if _, answered := errors.AsType[*pgconn.PgError](err); err != nil && !answered && r.Bug.Has(Partition) {
		status.Phase = "Failed"
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if tenant.Status == status {
		return ctrl.Result{}, nil
	}
	tenant.Status = status
	return ctrl.Result{}, r.Status().Update(ctx, tenant)
}

// store writes the row and returns its id. The tenant's UID makes that safe to
// repeat.
func (r *TenantReconciler) store(ctx context.Context, tenant *v1.Tenant) (account int64, err error) {
	statement, key := `INSERT INTO accounts (name, tier, tenant_uid) VALUES ($1, $2, $3)
		ON CONFLICT (tenant_uid) DO UPDATE SET tier = $2 RETURNING id`, any(tenant.UID)
	if r.Bug.Has(CrossStore) {
		statement, key = `UPDATE accounts SET name = $1, tier = $2 WHERE id = $3 RETURNING id`, tenant.Status.Account
		if tenant.Status.Account == 0 {
			statement, key = `INSERT INTO accounts (name, tier, tenant_uid) VALUES ($1, $2, $3) RETURNING id`, nil
		}
	}
	err = r.Database.QueryRow(ctx, statement, tenant.Name, tenant.Spec.Tier, key).Scan(&account)
	return account, err
}

func (r *TenantReconciler) finalize(ctx context.Context, tenant *v1.Tenant) error {
	_, err := r.Database.Exec(ctx, `DELETE FROM accounts WHERE tenant_uid = $1 OR id = $2`, tenant.UID, tenant.Status.Account)
	if err == nil && controllerutil.RemoveFinalizer(tenant, finalizer) {
		err = r.Update(ctx, tenant)
	}
	return client.IgnoreNotFound(err)
}
